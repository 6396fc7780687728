"""One file for each protocol that FFmpeg alone does not speak well enough, and what they share."""
