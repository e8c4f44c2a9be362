"""Small services: extras, files, saved state and text tables."""
