"""What the tests share: paths, sample models, and drivers for components and FMUs."""
