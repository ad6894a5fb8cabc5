"""What runs jobs: Celery in a cluster, a small runner in embedded mode."""
