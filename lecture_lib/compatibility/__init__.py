"""All that is kept only because saved notebooks and programs from earlier releases use it."""
