"""Pretrained models behind one runtime."""
