"""Pictures and animations of scenes.

A Recording reads the scene and a run. From it come Shapes, whose arrays have an entry for each of
its rows. A Camera frames those, and a Page draws one row of them in parallel projection.
"""
