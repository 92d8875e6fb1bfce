"""Building the notebooks, their links and the site from the sources."""
