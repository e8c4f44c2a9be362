"""Builds against the klucb.h that the test puts beside it, not the installed one."""

from setuptools import Extension, setup

setup(name="released", ext_modules=[Extension("released", ["released.c"], include_dirs=["."])])
