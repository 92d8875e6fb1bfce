"""The course as a static website. `files/` has its templates, styles and scripts."""
