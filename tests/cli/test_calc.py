"""calc against NumPy and mpmath, and what it says about bad expressions."""

import h5py
import numpy as np
import pytest
from support import assert_same, call, load, need_module, random, refused, result, run, save

TYPES = ["f4", "f8", "i4", "i8"]


class Overflow(Exception):
    pass


def meet(*values):
    """The type in which arrays, truth values and Python's numbers meet, by the manual's rules."""
    arrays = [v.dtype for v in values if isinstance(v, np.ndarray) and v.dtype != bool]
    if not arrays:
        arrays = [np.dtype("i4" if any(isinstance(v, np.ndarray) for v in values) else "i8")]
    if len(set(arrays)) > 1:
        return np.dtype("i8" if all(t.kind == "i" for t in arrays) else "f8")
    return np.dtype("f8") if arrays[0].kind == "i" and any(isinstance(v, float) for v in values) else arrays[0]


def operation(function, floats=False):
    def apply(*values):
        dtype = np.dtype("f8") if floats and meet(*values).kind == "i" else meet(*values)
        cast = [np.array(v, ndmin=1).astype(dtype) for v in values]
        if dtype.kind == "i" and np.any(np.abs(function(*[v.astype("f8") for v in cast])) >= np.iinfo(dtype).max / 2):
            raise Overflow
        return function(*cast)

    return apply


def rounding(function):
    return operation(lambda x: function(x) if x.dtype.kind == "f" else x)


def extreme(function, sign):
    """NumPy leaves the choice between two zeros to the processor."""
    return operation(lambda x, y: np.where((x == y) & (np.signbit(x) == sign), x, np.where(x == y, y, function(x, y))))


def choose(condition, x, y):
    truths = all(isinstance(v, np.ndarray) and v.dtype == bool for v in (x, y))
    dtype = bool if truths else meet(x, y)
    return np.where(condition != 0, np.asarray(x).astype(dtype), np.asarray(y).astype(dtype))


# Each form with its precedence, the least precedence of each operand that needs no brackets, and its meaning.
FORMS = [
    ("{} or {}", 1, (1, 2), lambda x, y: (x != 0) | (y != 0)),
    ("{} and {}", 2, (2, 3), lambda x, y: (x != 0) & (y != 0)),
    ("not {}", 3, (3,), lambda x: x == 0),
    ("{} < {}", 4, (5, 5), operation(np.less)),
    ("{}>={}", 4, (5, 5), operation(np.greater_equal)),
    ("{} != {}", 4, (5, 5), operation(np.not_equal)),
    ("{} > {} <= {}", 4, (5, 5, 5), lambda x, y, z: operation(np.greater)(x, y) & operation(np.less_equal)(y, z)),
    *[
        ("{} + {}", 5, (5, 6), operation(np.add)),
        ("{}-{}", 5, (5, 6), operation(np.subtract)),
        ("{}*{}", 6, (6, 7), operation(np.multiply)),
        ("{} / {}", 6, (6, 7), operation(np.divide, floats=True)),
        ("where({}, {}, {})", 9, (0, 0, 0), choose),
    ]
    * 3,
    ("{} % {}", 6, (6, 7), operation(np.mod)),
    ("-{}", 7, (7,), operation(np.negative)),
    ("{}**2", 8, (9,), operation(np.square)),
    ("abs({})", 9, (0,), operation(np.abs)),
    ("sqrt({})", 9, (0,), operation(np.sqrt, floats=True)),
    ("floor({})", 9, (0,), rounding(np.floor)),
    ("ceil({})", 9, (0,), rounding(np.ceil)),
    ("round({})", 9, (0,), rounding(np.round)),
    ("isnan({})", 9, (0,), operation(np.isnan)),
    ("min({}, {})", 9, (0, 0), extreme(np.minimum, True)),
    ("max({}, {})", 9, (0, 0), extreme(np.maximum, False)),
]


def random_term(rng, names, depth, least=0):
    """Its text, with only the brackets that Python needs, and its value."""
    if depth == 0:
        name = str(rng.choice(list(names)))
        return name, names[name]
    form, precedence, needs, meaning = FORMS[rng.integers(len(FORMS))]
    operands = [random_term(rng, names, rng.integers(depth // 2, depth), need) for need in needs]
    if len(needs) > 1 and rng.random() < 0.3:
        number = [0, 1, 3, 0.5, 0.1][rng.integers(5)]
        operands[rng.integers(len(needs))] = str(number), number
    text = form.format(*[text for text, _ in operands])
    return f"({text})" if precedence < least else text, meaning(*[value for _, value in operands])


@pytest.mark.parametrize("seed", range(15))
def test_random_expressions_agree_with_numpy(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(2, 12, rng.integers(1, 5)))
    names = {}
    for i, name in enumerate("abcd"):
        own = [n if i == 0 or rng.random() < 0.7 else 1 for n in shape][rng.integers(len(shape)) if i > 1 else 0 :]
        names[name] = values = random(own, TYPES[seed % 4 if seed % 3 else (seed + i) % 4], 10 * seed + i)
        for special in (np.nan, np.inf, -np.inf, -0.0, 2.5) if values.dtype.kind == "f" else (0, -1):
            values[rng.random(values.shape) < 0.03] = special
    inputs = [f"{name}={save(name + '.h5', values)}" for name, values in names.items()]
    statements = []
    while len(statements) < 14:
        try:
            with np.errstate(all="ignore"):
                text, value = random_term(rng, names, rng.integers(1, 4))
        except Overflow:
            continue
        names[name := f"r{len(statements)}"] = value
        statements.append(f"{name} = {text}")
    flags = [*(["--memory", "24K"] if seed % 2 else []), *(["--compress", 1] if seed % 4 == 1 else [])]
    report = run(
        "calc", "; ".join(statements), *inputs, "-o", "out.h5", *flags, ranks=1 + seed % 5, strict=seed % 3 == 1
    )
    assert report["check"] == {"mode": "full", "passed": True}
    for statement in statements:
        print(statement)
        value = names[name := statement.split()[0]]
        assert_same(load("out.h5", name), np.broadcast_to(value.astype("i4") if value.dtype == bool else value, shape))


def many(texts, *flags, **inputs):
    """The result of each expression, from one run."""
    words = [f"{name}={save(name + '.h5', values)}" for name, values in inputs.items()]
    call("calc", ";".join(f"r{i} = {text}" for i, text in enumerate(texts)), *words, "-o", "out.h5", "-O", *flags)
    return [load("out.h5", f"r{i}") for i in range(len(texts))]


FUNCTIONS = {
    "exp(x)": (np.exp, "exp"),
    "log(x)": (np.log, "log"),
    "log10(x)": (np.log10, "log10"),
    "sin(x)": (np.sin, "sin"),
    "cos(x)": (np.cos, "cos"),
    "tan(x)": (np.tan, "tan"),
    "atan2(x, y)": (np.arctan2, "atan2"),
    "hypot(x, y)": (np.hypot, "hypot"),
    "x ** y": (np.power, "power"),
}


def hard_arguments(dtype, n=250):
    rng, info = np.random.default_rng(1), np.finfo(dtype)
    limit = np.log(float(info.max))

    def anything():
        return np.ldexp(rng.uniform(-1, 1, n), rng.integers(info.minexp - info.nmant + 2, info.maxexp, n))

    beside_one = 1 + np.ldexp(rng.uniform(-1, 1, n), rng.integers(5 - info.nmant, 0, n)).astype(dtype)
    beside_one[beside_one == 1] = 1.5
    same_size = anything()
    pairs = [
        (anything(), anything()),
        (same_size, same_size * rng.uniform(0.3, 1, n)),
        (rng.uniform(-4, 4, n), rng.uniform(-4, 4, n)),
        (rng.uniform(-1.2, 1.01, n) * limit, rng.integers(-9, 9, n)),
        (beside_one, rng.uniform(-1.1, 1, n) * limit / np.log(beside_one.astype("f8"))),
        (rng.integers(1, 2 ** rng.integers(1, 40, n)) * (np.pi / 2), rng.uniform(-3, 3, n)),
    ]
    return [np.concatenate(side).astype(dtype) for side in zip(*pairs, strict=True)]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_functions_are_within_two_ulp_of_mpmath(dtype):
    mp = need_module("mpmath")
    x, y = hard_arguments(dtype)
    for (text, (function, name)), actual in zip(FUNCTIONS.items(), many(FUNCTIONS, x=x, y=y), strict=True):
        arguments = (x, y)[: function.nin]
        with np.errstate(all="ignore"):
            rough = function(*[v.astype("f8") for v in arguments]).astype(dtype)
            places = np.spacing(np.abs(rough))
        ordinary = np.isfinite(places) & (rough != 0)
        assert actual.dtype == dtype and ordinary.sum() > 600
        np.testing.assert_allclose(actual[~ordinary], rough[~ordinary], 0, np.finfo(dtype).smallest_subnormal, text)
        with mp.workprec(120):
            errors = [
                abs(getattr(mp, name)(*[mp.mpf(float(v[i])) for v in arguments]) - float(actual[i])) / float(places[i])
                for i in np.flatnonzero(ordinary)
            ]
        print(text, dtype, float(max(errors)))
        assert all(error <= 2 for error in errors), text


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_special_values_are_those_of_c(dtype):
    points = np.array([0, 0.5, 1, 2, 3, np.inf, np.nan], dtype)
    x, y = np.meshgrid(*[np.concatenate([points, -points])] * 2)
    for (text, (function, _)), actual in zip(FUNCTIONS.items(), many(FUNCTIONS, x=x, y=y), strict=True):
        with np.errstate(all="ignore"):
            expected = function(*[v.astype("f8") for v in (x, y)[: function.nin]]).astype(dtype)
        np.testing.assert_allclose(actual, expected, 3 * np.finfo(dtype).eps, err_msg=text)
        assert (np.signbit(actual) == np.signbit(expected))[~np.isnan(expected)].all(), text


def test_results_that_are_whole_are_exact():
    n = np.arange(23.0)
    tens = np.array([float(10**i) for i in range(23)])
    texts = ["10 ** n", "log10(tens)", "(-n) ** 5", "2 ** -n", "(n * n) ** 0.5", "hypot(3 * n, 4 * n)"]
    expected = [tens, n, -n * n * n * n * n, np.ldexp(1.0, -np.arange(23)), n, 5 * n]
    for actual, values in zip(many(texts, n=n, tens=tens), expected, strict=True):
        assert_same(actual, values)


def test_numbers_and_precedence_are_as_in_python():
    texts = [
        "-2 ** 2",
        "2 ** 3 ** 2",
        "2 ** -1",
        "-7 % 3",
        "7.5 % -2",
        "1_000 / 8e0",
        "0 * -1",
        "0. * -1",
        "1e16 + 1 + 1",
    ]
    expected = [-4, 512, 0.5, 2, -0.5, 125.0, 0, -0.0, 1e16]
    texts += ["9007199254740993 + 2", "round(2.5) + round(.5e1)", "max(1, pi, 2)", "-inf", "1 < 3 > 2 and not 0"]
    expected += [9007199254740995, 7.0, np.pi, -np.inf, np.int32(1)]
    for actual, value in zip(many(texts, a=np.zeros(2)), expected, strict=True):
        assert_same(actual, np.full(2, value))


def test_types():
    types = {"i ** 3": "i4", "i ** -1": "f8", "i ** i": "f8", "2 ** i": "f8", "f ** i": "f8", "f ** 0.3": "f4"}
    types |= {"i + 3000000000": "f8", "(i > 1) * f": "f4", "f > 1": "i4", "exp(i)": "f8", "floor(i)": "i4"}
    inputs = {"i": np.arange(1, 4, dtype="i4"), "f": np.ones(3, "f4")}
    assert [r.dtype for r in many(types, **inputs)] == list(types.values())
    assert {r.dtype.str for r in many(types, "--dtype", "f32", **inputs)} == {"<f4"}
    refused("calc", "1 + sqrt(i)", "i=i.h5", "--dtype", "i32", says=["column 5", "sqrt gives fractions"])
    refused("calc", "f * 1e300", "f=f.h5", says=["column 5", "does not fit f32"])


@pytest.mark.parametrize("where", [{}, {"ranks": 3, "strict": True}])
def test_overflow_counts_only_in_the_branch_that_is_taken(where):
    a = np.arange(600, dtype="i4").reshape(20, 30)
    a[17, 4] = 2**31 - 1
    save("a.h5", a)
    small = a.clip(0, 1000)
    text = "where(a < 1000, where(a > 5, a * a, a + 1), where(a > 1000, -1, a + 1))"
    assert_same(result("calc", text, "a=a.h5", **where), np.where(a < 1000, np.where(a > 5, small**2, small + 1), -1))
    refused("calc", "where(a > 9, a + 1, 0)", "a=a.h5", says=["column 16", "+ overflows i32", "17, 4"], **where)


def test_arithmetic_takes_a_number_on_either_side():
    a = random((4, 5), "f4")
    save("a.h5", a)
    assert_same(result("sub", 1, "a.h5"), 1 - a)
    assert run("div", -2, "a.h5")["output"] == "a.div.h5"
    assert_same(load("a.div.h5"), -2 / a)
    assert_same(result("calc", "k * a", "k=2.5", "a=a.h5"), 2.5 * a)
    assert_same(result("calc", "-abs(a)", "a=a.h5"), -abs(a))
    refused("add", 1, 2, says="only numbers")


def test_frames_that_repeat_are_right_in_tiles_smaller_than_they_are():
    frames, dark, flat = random((7, 40, 50), "u2"), random((40, 50), "u2", 1), random((40, 50), "f4", 2)
    inputs = [f"p={save('p.h5', frames)}", f"d={save('d.h5', dark, compression='gzip')}", f"w={save('w.h5', flat)}"]
    expected = (frames.astype("i4") - dark) / (flat.astype("f8") - dark)
    for where in ({}, {"ranks": 3, "strict": True}):
        assert_same(result("calc", "(p - d) / (w - d)", *inputs, "--memory", "40K", **where), expected)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a + * 2", ["column 5", "expected a number"]),
        ("(a + 1", ["column 7", "')'"]),
        ("é = 1; a ^ 2", ["column 10", "**"]),
        ("a + bb", ["column 5", "bb is no input", "bb=FILE"]),
        ("arctan(a)", ["column 1", "no function arctan", "atan2"]),
        ("1 + hypot(a)", ["column 5", "2 arguments"]),
        ("a; a + 1", ["column 4", "its own name"]),
        ("a[0]", ["column 3", "a selection goes after"]),
        ("a[time.month]", ["no input has a dimension time"]),
        ("1e999 * a", ["column 1", "range of f64"]),
        ("", ["column 1"]),
        ("(" * 65 + "a" + ")" * 65, ["at most 64 deep"]),
        ("a" + "+a" * 256, ["at most 256 operations"]),
        ("a" + " " * 16384, ["at most 16384 bytes"]),
        (";".join(f"r{i}=a" for i in range(17)), ["at most 16 results"]),
        ("a" + "".join(f"+{i}" for i in range(129)), ["at most 128 different numbers"]),
        ("a*a+(" * 48 + "a*a" + ")" * 48, ["at most 48 inputs and partial results"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_expression_is_refused_at_its_column(text, says):
    refused("calc", text, f"a={save('a.h5', np.ones(3))}", says=says)


def test_expressions_at_the_limits_work():
    a = np.arange(5.0)
    save("a.h5", a)
    assert_same(result("calc", ("(" * 64 + "a" + ")" * 64 + "+a" * 255).ljust(16384), "a=a.h5"), 256 * a)
    names = [f"x{i}" for i in range(33)]
    inputs = [f"{name}=a.h5" for name in names]
    assert_same(result("calc", "+".join(names[:32]), *inputs[:32]), 32 * a)
    refused("calc", "x0", *inputs, says="at most 32 inputs")


def test_bad_inputs():
    save("a.h5", np.ones((3, 4)))
    refused("calc", "a", "a.h5", says="NAME=ARRAY")
    refused("calc", "a", "a=a.h5", "a=a.h5", says="two inputs are called a")
    refused("calc", "pi", "pi=a.h5", says="cannot name an input")
    refused("calc", "a + b", "a=a.h5", f"b={save('b.h5', np.ones(3))}", says=["a.h5", "b.h5", "3x4"])
    refused("calc", "a", "a=a.h5[0]", "-o", "a.h5", "-O", says="a.h5")
    assert "does not use the input b" in call("calc", "a", "a=a.h5", "b=a.h5").stderr


def test_several_results_share_a_file_or_a_group():
    save("a.h5", a := random(6))
    words = ["calc", "a = a + 1; b = a * 2", "a=a.h5"]
    assert run(*words, "--dry-run")["plan"]["steps"] == 1
    for _ in range(2):
        call(*words, "-O")
    assert_same(load("a.calc.h5", "b"), (a + 1) * 2)
    call(*words, "-o", "g.h5:/run")
    assert_same(load("g.h5", "run/a"), a + 1)


def climate(name, values, attrs=None, **axes):
    """Each axis is its points and their attributes."""
    with h5py.File(name, "w") as file:
        data = file.create_dataset("t", data=values)
        data.attrs.update(attrs or {})
        for place, (axis, (points, about)) in enumerate(axes.items()):
            file.create_dataset(axis, data=points).attrs.update(about)
            file[axis].make_scale(axis)
            data.dims[place].attach_scale(file[axis])
    return name


LAT = (np.array([-60, -10, 45], "f4"), {"units": "degrees_north"})


def test_coordinates_by_name():
    t, level = random((4, 3), "f4"), np.array([1000, 850, 500, 200], "i4")
    climate("t.h5", t, level=(level, {}), lat=LAT)
    climate("flipped.h5", t.T[::-1], lat=(LAT[0][::-1], LAT[1]), level=(level, {}))
    call("calc", "n = where(lat > 0, t, nan); p = level; z = t - f", "t=t.h5", "f=flipped.h5", "-o", "out.h5", ranks=2)
    assert_same(load("out.h5", "n"), np.where(LAT[0] > 0, t, np.float32("nan")))
    assert_same(load("out.h5", "p"), np.broadcast_to(level[:, None], t.shape))
    assert_same(load("out.h5", "z"), np.zeros_like(t))
    assert_same(load("out.h5", "lat"), LAT[0])
    refused("calc", "t * lon", "t=t.h5", says=["column 5", "level lat"])


@pytest.mark.parametrize(("calendar", "ranks"), [("standard", 1), ("360_day", 3), ("noleap", 2)])
def test_looking_up_by_each_part_of_the_date(calendar, ranks):
    cftime = need_module("cftime")
    about = {"units": "hours since 1999-11-20", "calendar": calendar}
    hours = np.arange(150) * 127.0
    dates = cftime.num2date(hours, **about)
    climate("t.h5", t := random((150, 3)), time=(hours, about), lat=LAT)
    parts = {
        "month": lambda d: d.month,
        "season": lambda d: d.month % 12 // 3 + 1,
        "dayofyear": lambda d: d.dayofyr,
        "hour": lambda d: d.hour,
        "year": lambda d: (d.year, 7, 1),
        "yearmonth": lambda d: (d.year, d.month, 15),
        "date": lambda d: (d.year, d.month, d.day),
    }
    expected = {}
    for part, label in parts.items():
        labels = sorted({label(d) for d in dates}, reverse=part == "month")
        table = random((3, len(labels)), seed=len(part))
        axis = {part: (labels, {})}
        if isinstance(labels[0], tuple):
            own = {"units": "days since 1850-01-01", "calendar": calendar}
            axis = {"time": (cftime.date2num([cftime.datetime(*d, calendar=calendar) for d in labels], **own), own)}
        climate(f"{part}.h5", table, lat=LAT, **axis)
        expected[part] = t - table.T[[labels.index(label(d)) for d in dates]]
    text = ";".join(f"by_{part} = t - {part}[time.{part}]" for part in parts)
    call(
        "calc", text, *[f"{part}={part}.h5" for part in parts], "t=t.h5", "-o", "out.h5", "--memory", "20K", ranks=ranks
    )
    for part, values in expected.items():
        assert_same(load("out.h5", f"by_{part}"), values)
    assert_same(load("out.h5", "time"), hours)
    refused("calc", "t - c[time.month]", "t=t.h5", "c=month.h5[:, 1:]", says=["no entry", "month", "1999-12"])
    refused("calc", "t - c[time.year]", "t=t.h5", "c=yearmonth.h5", says="several entries")
    refused("calc", "t - c[time.month]", "t=t.h5", "c=season.h5", says="--by time.month")


def test_units_and_descriptions_stay_only_while_they_are_true():
    about = {"units": "K", "standard_name": "air_temperature"}
    inputs = [f"t={climate('t.h5', np.ones(3), about, lat=LAT)}", f"c={save('c.h5', np.ones(3), {'units': 'degC'})}"]
    kept = {"t": 2, "where(lat > 0, t, nan)": 2, "t - t": 1, "hypot(t, t)": 1, "max(t, 0)": 1, "t - 273.15": 0}
    kept |= {"t * t": 0, "2 * t": 0, "t > 1": 0, "log(t)": 0, "t + c": 0}
    done = call("calc", ";".join(f"r{i} = {text}" for i, text in enumerate(kept)), *inputs, "-o", "out.h5")
    assert "so the result has no units" in done.stderr
    with h5py.File("out.h5") as file:
        for i, (text, count) in enumerate(kept.items()):
            assert [name for name in about if name in file[f"r{i}"].attrs] == list(about)[:count], text
    assert "compared as they are" in call("calc", "t > c", *inputs).stderr
