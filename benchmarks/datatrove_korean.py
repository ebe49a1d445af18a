"""The corpus benchmark's peer, run in an environment of its own: INPUT_FOLDER WORK_FOLDER WORKERS.

FineWeb-2's Korean filters and MinHash, with the limits of its kor_Hang configuration. Three things favour it: there is
no language model, no masking or mending of text, and the filters come first, so MinHash reads only what they keep.
"""

import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline import dedup, filters
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

KOREAN = {"language": "kor_Hang"}
STOP_WORDS = "의 다 이 는 에 을 한 년 하 은 를 했 고 에서 가 있 으로 인 월 로 되"


def stages(source, work, workers):
    minhash = dedup.MinhashConfig(n_grams=5, num_buckets=14, hashes_per_bucket=8)
    signatures, buckets, copies, filtered = (
        f"{work}/{name}" for name in ("signatures", "buckets", "copies", "filtered")
    )
    quality = [
        filters.GopherRepetitionFilter(
            dup_line_frac=0.374,
            dup_para_frac=0,
            dup_line_char_frac=0,
            dup_para_char_frac=0,
            top_n_grams=list(enumerate((0.282, 0.228, 0.185), 2)),
            dup_n_grams=list(enumerate((0.201, 0.184, 0.168, 0.154, 0.14, 0.127), 5)),
            **KOREAN,
        ),
        filters.FineWebQualityFilter(
            line_punct_thr=0.062, short_line_thr=999, char_duplicates_ratio=0.1, new_line_ratio=0.196, **KOREAN
        ),
        filters.GopherQualityFilter(
            min_avg_word_length=1,
            max_avg_word_length=6,
            max_non_alpha_words_ratio=0.791,
            stop_words=STOP_WORDS.split(),
            **KOREAN,
        ),
    ]
    sign = dedup.MinhashDedupSignature(signatures, minhash, **KOREAN)
    yield workers, [JsonlReader(source), *quality, JsonlWriter(filtered, compression=None), sign]
    yield minhash.num_buckets, [dedup.MinhashDedupBuckets(signatures, buckets, config=minhash)]
    yield 1, [dedup.MinhashDedupCluster(buckets, copies, minhash)]
    yield (
        workers,
        [JsonlReader(filtered), dedup.MinhashDedupFilter(copies), JsonlWriter(f"{work}/kept", compression=None)],
    )


if __name__ == "__main__":
    source, work, workers = sys.argv[1], sys.argv[2], int(sys.argv[3])
    for number, (tasks, pipeline) in enumerate(stages(source, work, workers)):
        LocalPipelineExecutor(pipeline, tasks, workers, f"{work}/logs-{number}", start_method="fork").run()
