"""Leaves out mujoco-core on musl, where it has no wheel. No marker can tell musl from glibc.

All else is in pyproject.toml.
"""

import sysconfig

from setuptools import Distribution, setup


class ForThisLibc(Distribution):
    def parse_config_files(self, *arguments, **options):
        super().parse_config_files(*arguments, **options)
        if "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or ""):
            kept = [each for each in self.install_requires if not each.startswith("mujoco-core")]
            self.install_requires = self.metadata.install_requires = kept


setup(distclass=ForThisLibc)
