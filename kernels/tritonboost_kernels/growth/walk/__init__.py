"""Send binned rows through a round's trees."""
