"""Speech recognition: Silero finds the speech, and Whisper writes it down."""
