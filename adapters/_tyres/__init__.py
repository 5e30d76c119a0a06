"""Tyres: their force laws, their .tir files, and the component that publishes the laws."""
