"""The devices that skills see, written once above the driver interfaces."""
