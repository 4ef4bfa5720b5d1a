"""Merges the tokens of a photo that say the same, so that the later layers have fewer to work on."""

from annotation.engine.siglip.graph import Graph

NEVER_MERGED = 1e4


def merge(g: Graph, x: str, sizes: str, attention: str, threshold: float) -> tuple[str, str]:
    """The merged tokens, and how many patches each stands for.

    x is (tokens, width), sizes (1, tokens) and attention (heads, tokens, tokens). A token stays if it draws
    much attention, or is far from every token that draws more; the rest join the nearest that stays. So sky
    shrinks to a few tokens while lettering keeps many, and the token that draws the most always stays.
    """
    drawn = g("ReduceMean", g("MatMul", sizes, attention), [0], keepdims=0)
    directions = g("LpNormalization", x)
    distances = g("Sub", 1.0, g("Gemm", directions, directions, transB=1))
    to_stronger = g("Where", g("Greater", drawn, g("Transpose", drawn)), distances, NEVER_MERGED)
    gap = g("ReduceMin", to_stronger, [1], keepdims=0)
    loss = g("Mul", g("Mul", gap, gap), g("Squeeze", drawn, [0]))
    to_staying = g("Compress", distances, g("Greater", loss, threshold), axis=0)
    members = g("Mul", g("Hardmax", g("Neg", to_staying), axis=0), sizes)
    averages = g("MatMul", g("LpNormalization", members, p=1), x)
    return averages, g("Transpose", g("ReduceSum", members, [1]))
