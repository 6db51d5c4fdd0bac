"""Errors, validation, files, seeds and progress. Nothing here knows graphs or devices."""
