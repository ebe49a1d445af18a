"""Remake docs/serve.png from the starter set's invented news and a simulated market. Arguments go to `hojae serve`."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import hojae
from benchmarks.serve import serving
from hojae.finetune.starter import STARTER_FILES
from hojae.trading.simulated import simulate

news = pd.concat(map(hojae.read_labelled, STARTER_FILES)).sample(3_000, random_state=0, ignore_index=True)
bars, times = simulate(np.arange(len(news)), correlation=0, seed=0)
with TemporaryDirectory() as scratch, sync_playwright() as playwright:
    hojae.index_news(news.assign(time=times, source="invented"), f"{scratch}/index")
    bars.to_parquet(f"{scratch}/bars.parquet")
    with serving("--index", f"{scratch}/index", "--bars", f"{scratch}/bars.parquet", *sys.argv[1:]) as url:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 720})
        page.goto(url)
        page.get_by_label("Headline").fill("비트코인 현물 ETF에 기관 자금 몰려…사흘째 순유입")
        for section in ("#news", "#charts"):
            page.click(f"{section} button")
            page.wait_for_selector(f"{section} article")
        page.screenshot(path=Path(__file__).parents[1] / "docs/serve.png")
