"""Holds rimlight's native library, which the package `rimlight` loads. Import that package."""
