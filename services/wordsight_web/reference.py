"""`/docs`: Swagger UI on our OpenAPI document, with every asset served from here."""

from flask import Flask
from flask_swagger_ui import get_swaggerui_blueprint

from wordsight_web.backend import Backend


def install(app: Flask, _: Backend) -> None:
    # The standalone layout would send the document's address to swagger.io, for a validity badge.
    config = {"app_name": "Wordsight API", "layout": "BaseLayout", "validatorUrl": None, "defaultModelsExpandDepth": 0}
    viewer = get_swaggerui_blueprint("/docs", "/openapi.json", config)
    app.register_blueprint(viewer)
    app.add_url_rule("/docs", "swagger_ui.show")
