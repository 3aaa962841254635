"""Python's and Fortran's structs and constants are those of the headers."""

import ctypes as c
import re
from pathlib import Path

from commands import BUILD, ROOT, execute
from shardline import _structs

FORTRAN = (ROOT / "lib/bindings/fortran/types.f90").read_text()
KINDS = {
    "integer(c_int8_t)": c.c_int8,
    "integer(c_int32_t)": c.c_int32,
    "integer(c_int64_t)": c.c_int64,
    "integer(c_size_t)": c.c_size_t,
    "real(c_double)": c.c_double,
    "character(kind=c_char)": c.c_char,
    "type(c_ptr)": c.c_void_p,
    "type(c_funptr)": c.c_void_p,
}


def fortran_structs():
    for name, body in re.findall(r"type, bind\(c\) :: (\w+)\n(.*?)end type", FORTRAN, re.DOTALL):
        fields = [
            (member, KINDS[kind] * int(count) if count else KINDS[kind])
            for kind, members in re.findall(r"(\S+) :: (.*)", body)
            for member, count in re.findall(r"(?:^|, )(\w+)(?:\((\d+)\))?", members)
        ]
        yield type(name, (c.Structure,), {"_fields_": fields})


def facts_of(struct):
    name = struct.__name__
    yield f"sizeof({name}) == {c.sizeof(struct)}"
    for member, kind in struct._fields_:
        value = f"(({name} *)0)->{member}"
        yield f"offsetof({name}, {member}) == {getattr(struct, member).offset}"
        yield f"sizeof {value} == {c.sizeof(kind)}"
        is_real = c.c_double in (kind, kind._type_)
        yield f"_Generic({value}, double: 1, double *: 1, default: 0) == {int(is_real)}"


def fortran_constants():
    number = -1
    for name, value in re.findall(r"(SHL_\w+)(?: = (-?\d+))?", FORTRAN.split("end enum")[0]):
        number = int(value) if value else number + 1
        yield f"{name} == {number}"


def test_they_compile_as_assertions():
    python = [value for name, value in vars(_structs).items() if name.startswith("shl_")]
    facts = [fact for each in (*python, *fortran_structs()) for fact in facts_of(each)]
    facts += fortran_constants()
    assert len(facts) > 1000
    lines = [f'_Static_assert({fact}, "{fact}");' for fact in facts]
    Path("a.c").write_text("\n".join(["#include <shardline_mpi.h>", *lines, ""]))
    mpicc = re.search(r"MPI_C_COMPILER:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    execute([mpicc, "-fsyntax-only", "-I", ROOT / "lib/include", "a.c"])
