"""Pretrained speech encoders: their weights, and the networks that run them."""

RATE = 16000
