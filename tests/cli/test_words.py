"""Slips on the command line, and axes by name."""

import numpy as np
import pytest
from labelled import write
from support import assert_same, call, load, random, refused, result, run, save


def test_short_flags_may_be_grouped():
    save("a.h5", [1.0])
    save("b.h5", [0.0], dataset="result")
    assert call("add", "a.h5", 1, "-qOo", "b.h5").stdout == ""
    assert load("b.h5") == 2
    refused("add", "a.h5", 1, "-output", "c.h5", says="did you mean --output")
    refused("diff", "a.h5", "b.h5", "-qO", says="-O does not apply to diff")


@pytest.mark.parametrize("flags", ["-o -O", "-o -qO", "-qo --json", "--memory -v"])
def test_an_option_is_not_taken_for_a_value(flags):
    refused("add", save("a.h5", [1]), 1, *flags.split(), says=["needs a value", flags.split()[1]])


def test_an_output_with_a_colon_but_no_slash_gets_a_warning():
    save("a.h5", [1.0])
    assert "write x.h5:/tas" in call("add", "a.h5", 1, "-o", "x.h5:tas").stderr
    assert load("x.h5:tas") == 2
    for output in ["x.h5:/tas", "run.v2_12:30.h5"]:
        assert call("add", "a.h5", 1, "-o", output).stderr == ""


def test_what_the_shell_has_split_gets_a_hint():
    names = [save(f"tas_{year}.h5", [1]) for year in (2000, 2001, 2010)]
    refused("reduce", *names, says="quote the pattern: 'tas_*.h5'")
    refused("reduce", "tas_2000.h5[0,", "1]", says="Quote a selection")
    assert "uote" not in refused("reduce", names[0], "mean", says="too many")


def test_only_a_near_word_is_suggested():
    save("a.h5", [1])
    for words in ["reduce a.h5 --op avg", "reduce a.h5 --op mode", "reduce a.h5 --colour", "reduce a.h5 -x", "average"]:
        assert "did you mean" not in refused(*words.split(), says="unknown")
    refused("reduce", "a.h5", "--op", "mena", says="did you mean mean?")
    refused("gaus-sidel", says="did you mean gauss-seidel?")


def test_a_repeated_flag_keeps_its_last_value_and_warns():
    done = call("add", save("a.h5", [1]), 1, "--dtype", "f32", "--dtype", "f64", "-q", "-q", ranks=2)
    assert done.stderr.count("warning") == 1
    assert all(word in done.stderr for word in ("--dtype", "f32", "f64"))
    assert load("a.add.h5").dtype == "f8"
    assert call("add", "a.h5", 1, "-O", "--dtype", "f32", "--dtype=f32").stderr == ""


def test_faces_go_by_number_or_by_name():
    values = random((1, 6, 7))
    write("a.h5", values, z=[0], x=np.arange(6), phi=np.arange(7))
    write("plane.h5", values[0], x=np.arange(6), phi=np.arange(7))

    def solved(u, faces):
        kinds = ["neumann:1", "periodic", "dirichlet:2"]
        flags = [word for face, kind in zip(faces.split(), kinds, strict=True) for word in ("--bc", f"{face}={kind}")]
        return result("jacobi", u, "--rhs", "plane.h5", "--iters", 2, *flags)

    expected = solved("a.h5", "1lo 2 1hi")
    assert_same(solved("a.h5", "xlo phi -2hi"), expected)
    assert_same(solved(save("bare.h5", values), "xlo -1 xhi"), expected)
    refused("solve", "a.h5", "--bc", "ylo=neumann:0", says=["'y'", "(z, x, phi)"])
    refused("solve", "a.h5", "--bc", "-4=periodic", says="no axis -4")


def test_the_axis_of_a_flow_goes_by_name():
    write("k.h5", np.exp(random((5, 6))), y=np.arange(5), x=np.arange(6))
    assert run("conductivity", "k.h5", "--axis", "x")["axes"] == run("conductivity", "k.h5", "--axis", 1)["axes"]
    refused("conductivity", "k.h5", "--axis", "z", says=["'z'", "(y, x)"])
