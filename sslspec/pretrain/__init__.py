"""The job that trains the encoders which the package ships."""
