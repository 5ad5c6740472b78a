"""Audio in, frames of features out."""
