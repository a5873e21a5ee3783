"""The page of `--report FILE.html`, as Chromium shows it."""

import html
import json
import re
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]

# It looks into the page from outside, since the page allows no script of its own.
PROBE = """<iframe src="page.html" width="1200" height="900"></iframe><pre></pre><script>
onload = () => {
  const inner = frames[0], page = inner.document, all = query => [...page.querySelectorAll(query)];
  const rows = id => all(`#${id} tr:has(td)`).map(row => [...row.cells].map(cell => cell.textContent.trim()));
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title, needs: page.querySelector("#needs").textContent,
    ports: rows("ports"), nodes: rows("nodes"), noise: rows("noise"),
    tags: [...new Set(all("*").map(each => each.localName))],
    attributes: [...new Set(all("*").flatMap(each => each.getAttributeNames()))],
    fetched: inner.performance.getEntriesByType("resource").length,
    overflows: page.documentElement.scrollWidth > inner.innerWidth,
    boxes: all("svg rect").map(each => each.getBoundingClientRect()),
    labels: all("svg g").map(each => [...each.querySelectorAll("text")].map(text => text.getBoundingClientRect())),
  });
};
</script>"""


def shown(folder, model, *flags):
    subprocess.run(["graft", "lower", model, *flags, "-o", folder / "out.tosa", "--report", folder / "page.html"], check=True)
    (folder / "probe.html").write_text(PROBE)
    quiet = ["--no-sandbox", "--disable-gpu", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    browser = ["chromium", "--headless", *quiet, f"--user-data-dir={folder / 'profile'}", "--allow-file-access-from-files"]
    dom = subprocess.run([*browser, "--dump-dom", (folder / "probe.html").as_uri()], capture_output=True, check=True, timeout=120)
    page = json.loads(html.unescape(re.search(r"<pre>(.*)</pre>", dom.stdout.decode(), re.DOTALL)[1]))
    assert page["fetched"] == 0 and not page["overflows"]
    assert not {"script", "img", "link", "a", "iframe"} & set(page["tags"])
    assert not [name for name in page["attributes"] if name.startswith("on") or name in ("src", "href")]
    for index, (box, labels) in enumerate(zip(page["boxes"], page["labels"])):
        assert all(box["left"] <= label["left"] and label["right"] <= box["right"] for label in labels if label["width"])
        for other in page["boxes"][:index]:
            assert box["top"] != other["top"] or box["left"] > other["right"] or box["right"] < other["left"]
    return page


def test_a_quantised_model_shows_its_scales_and_its_noise(tmp_path):
    image = np.load(ROOT / "examples/shapes_input.npy")
    np.save(tmp_path / "samples.npy", np.stack([image * scale for scale in np.linspace(0.5, 1, 10, dtype=np.float32)]))
    flags = ["--quantize", "int8", "--calibration", tmp_path / "samples.npy", "--quantized-io"]
    page = shown(tmp_path, ROOT / "examples/shapes.pb", *flags)
    told = subprocess.check_output(
        ["graft", "lower", ROOT / "examples/shapes.pb", *flags, "-o", tmp_path / "x.tosa", "--report", "-"]
    )
    ports = json.loads(told)["inputs"] + json.loads(told)["outputs"]
    assert [(row[0], float(row[3]), int(row[4])) for row in page["ports"]] == [
        (p["name"], p["scale"], p["zero_point"]) for p in ports
    ]
    assert page["title"] == "shapes.pb" and "PRO-INT" in page["needs"]
    assert len(page["noise"]) > 2 and all(re.fullmatch(r"[\d.]+ dB|no noise", row[-1]) for row in page["noise"])
    convolutions = [row for row in page["nodes"] if row[1] == "tf.Conv2D"]
    assert convolutions and all(row[2].startswith("conv2d") for row in convolutions)


def test_names_stay_text_and_each_rule_has_its_label(tmp_path):
    name = "</td></title><script>alert(1)</script><img src=x onerror='y'>&amp;é"
    model = tmp_path / "<b>.mlir"
    model.write_text(f"""
        func.func @main(%x: tensor<4xf32> loc("{name}")) -> tensor<4xf32> {{
          %0 = "tf.Relu"(%x) : (tensor<4xf32>) -> tensor<4xf32> loc("{name}1")
          %1 = "tf.Neg"(%0) : (tensor<4xf32>) -> tensor<4xf32> loc("inner\\FF")
          %2 = "tf.Neg"(%1) : (tensor<4xf32>) -> tensor<4xf32> loc("outer")
          %3 = "tf.AddV2"(%2, %x) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32> loc("sum")
          return %3 : tensor<4xf32>
        }}""")
    (tmp_path / "my.rules").write_text('rule<"twice">(tf::Neg(tf::Neg(x)) >> x);')
    page = shown(tmp_path, model, "--rules-file", tmp_path / "my.rules")
    label = re.search(r"^\| relu \| (\w+) \|", (ROOT / "docs/rules.md").read_text(), re.MULTILINE)[1]
    assert page["nodes"][:3] == [
        [name + "1", "tf.Relu", f"relu {label}"],
        ["inner\\xFF", "tf.Neg", "twice unchecked"],
        ["outer", "tf.Neg", "twice unchecked"],
    ]
    assert page["title"] == "<b>.mlir" and page["ports"][0][-1] == name and page["noise"] == []
    assert len(page["boxes"]) == 4
