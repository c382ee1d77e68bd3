"""Mosaickers: each turns an endomicroscopy clip into mosaics."""
