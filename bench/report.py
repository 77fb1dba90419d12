"""Turns measured rows into Markdown tables."""

import statistics
from collections.abc import Sequence

from cases import MODEL_SETS, WEBGL_PEERS, Row

Results = dict[tuple[str, str], Row]  # by model and runtime

# Each backend is compared with the fastest of these peers whose result is correct.
BASELINES = {"gl": WEBGL_PEERS, "gl-compute": WEBGL_PEERS, "webgpu": ("ort-webgpu",)}


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for name, *cells in (header, ["-" * width for width in widths], *rows):
        print(f"| {' | '.join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])} |")


def format_number(value: float | None, unit: str = "") -> str:
    if value is None:
        return "-"
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}{unit}"


def get_median_ms(results: Results, model: str, runtime: str) -> float | None:
    row = results.get((model, runtime), {})
    return None if "error" in row else row.get("medianMs")


def get_baseline_ms(results: Results, model: str, backend: str) -> float | None:
    return min(filter(None, (get_median_ms(results, model, peer) for peer in BASELINES[backend])), default=None)


def compute_speedup(results: Results, model: str, backend: str) -> float | None:
    backend_ms, baseline_ms = get_median_ms(results, model, backend), get_baseline_ms(results, model, backend)
    return baseline_ms / backend_ms if backend_ms and baseline_ms else None


def print_summary(results: Results, models: Sequence[str], backend: str) -> None:
    models_with_baseline = [model for model in models if get_baseline_ms(results, model, backend)]
    ratios = {model: ratio for model in models_with_baseline if (ratio := compute_speedup(results, model, backend))}
    if ratios:
        worst = min(ratios, key=ratios.__getitem__)
        failed = "".join(f"; FAILED on {model}" for model in models_with_baseline if model not in ratios)
        print(
            f"- {backend} against {' or '.join(BASELINES[backend])}, {len(ratios)} models: geometric mean "
            f"{statistics.geometric_mean(ratios.values()):.2f}x, worst {ratios[worst]:.2f}x ({worst}){failed}"
        )
    memory = {
        model: row["activationBytes"] / row["liveActivationBytes"]
        for model in models
        if (row := results.get((model, backend), {})).get("liveActivationBytes")
    }
    if memory:
        worst = max(memory, key=memory.__getitem__)
        print(f"- {backend} holds at most {memory[worst]:.2f}x the activations that are live at once ({worst})")


def print_warm_times(results: Results) -> None:
    runtimes = list(dict.fromkeys(runtime for _, runtime in results))
    backends = [runtime for runtime in runtimes if runtime in BASELINES]
    for title, members in MODEL_SETS.items():
        models = [model for model in members if any(model == measured for measured, _ in results)]
        rows = [
            [
                model,
                *(format_number(get_median_ms(results, model, runtime)) for runtime in runtimes),
                *(format_number(compute_speedup(results, model, backend), "x") for backend in backends),
            ]
            for model in models
        ]
        if rows:
            print_table([f"{title}, warm ms", *runtimes, *(f"{backend} gain" for backend in backends)], rows)
            print()
            for backend in backends:
                print_summary(results, models, backend)


def print_first_results(results: Results) -> None:
    rows = []
    for (model, runtime), row in results.items():
        if "coldFirstMs" in row:
            cold, browser = row["coldFirstMs"], results.get((model, "tfjs"), {}).get("firstMs")
            ratio = cold / browser if cold and browser else None
            rows.append([model, runtime, *map(format_number, (row.get("firstMs"), cold, browser, ratio))])
    if rows:
        print_table(["first result, ms", "backend", "warm caches", "no caches", "tfjs in the browser", "ratio"], rows)


def print_notes(results: Results) -> None:
    notes: dict[str, list[str]] = {}
    for (model, runtime), row in results.items():
        if row.get("inBrowser"):
            notes.setdefault(f"{runtime} has no correct result; the bundle's replays/*.json say why", []).append(model)
        elif "error" in row:
            notes.setdefault(f"{runtime} failed: {row['error']}", []).append(model)
        if row.get("replayDiffers"):
            notes.setdefault(f"{runtime} is correct in the browser, but its replay's numbers differ", []).append(model)
        if row.get("operatorsOnCpu"):
            notes.setdefault(f"{runtime} left {', '.join(row['operatorsOnCpu'])} to the CPU", []).append(model)
    print()
    for key, title in (("renderer", "Renderer"), ("browserRenderer", "Browser"), ("version", "ONNX Runtime")):
        for value in {row[key] for row in results.values() if row.get(key)}:
            users = dict.fromkeys(runtime for (_, runtime), row in results.items() if row.get(key) == value)
            print(f"- {title}: {value} ({', '.join(users)})")
    for note, models in notes.items():
        print(f"- {note} ({', '.join(models)})")
