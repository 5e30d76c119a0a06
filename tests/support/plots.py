"""What the plots' tests share."""

import io


def panels(figure):
    """The axes by their labels. Drawing the figure first shows that it can be drawn."""
    figure.savefig(io.BytesIO(), format="raw", dpi=20)
    return {axes.get_ylabel(): axes for axes in figure.axes if axes.get_ylabel()}


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]
