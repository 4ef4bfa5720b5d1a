"""Merges the tokens of a photo that say the same, so that the later layers have fewer to work on."""

from annotation.engine.siglip.graph import Graph

NEVER_MERGED = 1e4


def merge(g: Graph, x: str, traits: str, sizes: str, attention: str, count: int) -> tuple[str, str]:
    """`count` merged tokens, and how many patches each stands for.

    x and the traits that it is compared by are (tokens, width), sizes is (1, tokens) and attention is
    (heads, tokens, tokens). A token stays if it draws much attention, or is far from every token that draws
    more. The rest join the nearest that stays, each weighing as much as it draws.
    """
    drawn = g("ReduceMean", g("MatMul", sizes, attention), [0], keepdims=0)
    directions = g("LpNormalization", traits)
    distances = g("Sub", 1.0, g("Gemm", directions, directions, transB=1))
    to_stronger = g("Where", g("Greater", drawn, g("Transpose", drawn)), distances, NEVER_MERGED)
    gap = g("ReduceMin", to_stronger, [1], keepdims=0)
    loss = g("Mul", g("Mul", gap, gap), g("Squeeze", drawn, [0]))
    _, staying = g.several(2, "TopK", loss, [count])
    # A token is nearest to itself even beside its exact copy, so none that stays is left empty.
    nearness = g("Gather", g("Sub", g("EyeLike", distances), distances), staying)
    members = g("Hardmax", nearness, axis=0)
    averages = g("MatMul", g("LpNormalization", g("Mul", members, drawn), p=1), x)
    return averages, g("Gemm", sizes, members, transB=1)
