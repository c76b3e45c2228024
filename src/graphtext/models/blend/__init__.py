"""The blend: a head over a frozen sentence encoder, mixed with another model."""
