"""The options of a random case, as keywords of `siloom.compile`."""

from siloom.support.device_files import device_names

DEVICES = ("xcvu13p", "lfe5u-85f", "xc7z020", *device_names())


def draw_options(g, *, image, state=False, reloadable=False):
    """`image` says that the input has rank 4, and `state` and `reloadable` are what the graph was drawn for."""
    options = {"cycles": g.pick(None, g.number(13, 400), g.number(1, 12), g.pick(1, 1000, 100_000))}
    if g.flip():
        options |= {"device": g.pick(*DEVICES), "clock_mhz": g.pick(100, 30, 300)}
    options |= _interface(g, image, clocked=state or reloadable)
    if not reloadable and options.keys().isdisjoint(("combinational", "fixed_latency")) and g.rarely(8):
        options |= {
            "external_memory": True,
            "memory_width": g.pick(None, 16, 64, 256),
            "cycles": g.pick(None, 100_000, g.number(30, 400), g.number(30, 400)),
        }
    if "combinational" not in options and g.rarely(10):
        options["latency"] = g.pick(g.number(20, 200), g.number(0, 19))
    if options["cycles"] is None and g.rarely():
        options["device_share"] = g.pick(0.1, 0.005, 1.0)
    rare = {"use_dsp": False, "emulator": True, "top": g.pick("core", "module", "7 up/é")}
    return (
        options
        | {name: value for name, value in rare.items() if g.rarely(8)}
        | ({"reloadable": True} if reloadable else {})
    )


def _interface(g, image, clocked):
    match g.pick(*["streams"] * 6, "bus", "bus", "video", "video", "fixed", "wires"):
        case "bus":
            return {"bus_width": 2 ** g.number(3, 10), "cycles": g.pick(None, 100_000, g.number(13, 400))}
        case "video" if image:
            return {"video": True, "cycles": None}
        case "fixed":
            return {"fixed_latency": True}
        case "wires" if not clocked:
            return {"combinational": True, "cycles": None}
    return {}


def draw_output_type(g, peak):
    """One that the values overflow, fill or barely use."""
    whole = min(max(int(peak).bit_length() if peak >= 1 else 1 - int(1 / peak).bit_length(), -90), 90) + g.pick(
        1, -1, 3
    )
    return g.pick(
        f"fixed<{g.number(2, 18)},{whole}>", f"ufixed<{g.number(1, 12)},{whole}>", g.pick("int8", "uint4", "ternary")
    )
