from pipeline.support.overview import Overview


class Result(Overview):
    def overview(self):
        return {"jobs": 3, "<site>": "R&D <script>"}


def test_it_prints_on_one_line():
    assert repr(Result()) == "<Result jobs: 3; <site>: R&D <script>>"


def test_in_a_notebook_text_stays_text():
    assert Result()._repr_html_() == (
        "<table><caption>Result</caption><tr><th>jobs</th><td>3</td></tr>"
        "<tr><th>&lt;site&gt;</th><td>R&amp;D &lt;script&gt;</td></tr></table>"
    )
