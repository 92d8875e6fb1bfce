"""From the bilingual sources to notebooks that are run, checked and signed."""
