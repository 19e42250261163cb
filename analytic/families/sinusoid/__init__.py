"""Waves of unknown frequency, in white or red noise, at even or uneven times."""
