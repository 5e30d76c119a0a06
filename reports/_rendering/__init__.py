"""Pictures and animations of scenes.

A Recording reads the scene and a run. From it come props, whose arrays run over its rows. A Camera
frames those, and a Sheet draws one row of them in parallel projection.
"""
