"""Tables, figures, HTML and LaTeX, made from a result alone."""
