"""A motion analysis goes in; its page, with movies and a picture, comes out."""
