# What `language` changes, for any language but English.

# Only these values give way. One that you chose yourself is kept.
english:
  tokens: {cleaning: [unicode]}
  parsing: {model: [en_core_web_sm]}
  vectors: [en_core_web_md, en_core_web_lg]
  encoder: [sentence-transformers/all-MiniLM-L6-v2, FacebookAI/roberta-base]
  blend: {encoder: [sentence-transformers/all-mpnet-base-v2]}

# With no parser model, TensorGCN trains on the other two graphs.
others:
  parsing: {model: null}
  vectors: null
  encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  blend: {encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}

de: {parsing: {model: de_core_news_sm}, vectors: de_core_news_md}
zh: {parsing: {model: zh_core_web_sm}, vectors: zh_core_web_md, tokens: {cleaning: pairs}}

ca: {parsing: {model: ca_core_news_md}, vectors: ca_core_news_md}
da: {parsing: {model: da_core_news_md}, vectors: da_core_news_md}
el: {parsing: {model: el_core_news_md}, vectors: el_core_news_md}
es: {parsing: {model: es_core_news_md}, vectors: es_core_news_md}
fi: {parsing: {model: fi_core_news_md}, vectors: fi_core_news_md}
fr: {parsing: {model: fr_core_news_md}, vectors: fr_core_news_md}
hr: {parsing: {model: hr_core_news_md}, vectors: hr_core_news_md}
it: {parsing: {model: it_core_news_md}, vectors: it_core_news_md}
ko: {parsing: {model: ko_core_news_md}, vectors: ko_core_news_md}
lt: {parsing: {model: lt_core_news_md}, vectors: lt_core_news_md}
mk: {parsing: {model: mk_core_news_md}, vectors: mk_core_news_md}
nb: {parsing: {model: nb_core_news_md}, vectors: nb_core_news_md}
nl: {parsing: {model: nl_core_news_md}, vectors: nl_core_news_md}
pl: {parsing: {model: pl_core_news_md}, vectors: pl_core_news_md}
pt: {parsing: {model: pt_core_news_md}, vectors: pt_core_news_md}
ro: {parsing: {model: ro_core_news_md}, vectors: ro_core_news_md}
sl: {parsing: {model: sl_core_news_md}, vectors: sl_core_news_md}
sv: {parsing: {model: sv_core_news_md}, vectors: sv_core_news_md}

tr: {tokens: {cleaning: turkic}}
az: {tokens: {cleaning: turkic}}

ja: {tokens: {cleaning: pairs}}
th: {tokens: {cleaning: pairs}}
lo: {tokens: {cleaning: pairs}}
km: {tokens: {cleaning: pairs}}
my: {tokens: {cleaning: pairs}}
