def test_the_docs_page_works_offline_and_within_the_content_security_policy(server, page):
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.goto(f"{server.url}/api/docs")
    page.get_by_text("Spend the approval, just before running").click()
    page.get_by_text("Run the action only if this answers").wait_for()
    assert [url for url in requested if not url.startswith((server.url, "data:"))] == []
    assert complaints == []
