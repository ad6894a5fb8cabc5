"""Re-ranking a recogniser's readings by the language and the scene."""
