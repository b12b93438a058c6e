"""Adds ShuffleNet's channel shuffle to siloom, as the operator `ChannelShuffle` of the domain `acme`."""
