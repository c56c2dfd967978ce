"""What stands for each of our functions. By default it is NumPy's of that name, matched exactly."""

import re

import numpy as np

FUNCTIONS = {}
# Each gets a Precision, NumPy's result and the arguments. It gives a Tolerance, or None for exactness.
TOLERANCES = {}
# Each gets the arguments, and says whether values decide the shape of the result.
SHAPED_BY_VALUES = {}


def snake_case(name):
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def function_of(name):
    return FUNCTIONS.get(name) or getattr(np, snake_case(name))


def registrar(table):
    """Makes a decorator that takes a string of names."""

    def under(names):
        def register(function):
            table.update(dict.fromkeys(names.split(), function))
            return function

        return register

    return under


function = registrar(FUNCTIONS)
tolerance = registrar(TOLERANCES)
shaped_by_values = registrar(SHAPED_BY_VALUES)


def always(*args, **options):
    return True


def positions(indices):
    return np.asarray(indices).astype(np.int32)
