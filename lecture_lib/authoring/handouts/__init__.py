"""Getting the course to students: handouts, their updates, and launch badges."""
