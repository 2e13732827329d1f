"""One plain-torch fit(), its batching and its checkpoints. It knows no recipe and no task."""
