const calls = document.getElementById("calls");

// Without `validatorUrl: null`, Swagger UI would send the document's address to a public validator.
SwaggerUIBundle({ domNode: calls, url: calls.dataset.document, validatorUrl: null, deepLinking: true });
