from adpipe.truth.video_truth import VideoTruth

__all__ = ["VideoTruth"]
