"""The observer's side: catalogues and images on the celestial sphere."""
