"""All that is kept only because saved notebooks and programs use it. Nothing new imports this."""
