release: signoff migrate
web: env HOST="${HOST:-0.0.0.0}" signoff web
worker: signoff worker
