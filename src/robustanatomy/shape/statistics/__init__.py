"""Corresponding shapes and their covariates go in; whether, where and with what the shapes differ comes out."""
