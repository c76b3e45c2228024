"""Invented sentences of the kind that surrounds a customer's request in an e-mail."""

SENTENCES = """\
This message and any attachments are confidential and intended only for the named recipient.
If you have received it in error, please tell the sender and delete every copy.
Any views expressed here are those of the author and do not represent the company.
We have scanned this message for viruses, but we accept no liability for any damage it may cause.
Please consider the environment before printing this e-mail.
Thank you for contacting our customer care team through the form on our website.
Our offices are open from nine until five on weekdays, and closed on public holidays.
Calls and messages may be recorded for training and quality purposes.
We process personal information in line with our privacy notice, which is available on request.
The company is registered in England and Wales, with its head office at 14 Harbour Street.
You are receiving this notice because you agreed to our terms and conditions.
Nothing in this communication forms a contract or amounts to legal advice.
This e-mail came from outside the organisation, so take care with links and attachments.
We aim to reply to every enquiry within two working days.
Please do not change the subject line, as it helps us to keep the conversation together.
Follow us on social media for news, offers and events in your area.
Copying, forwarding or disclosing these contents without permission is strictly prohibited.
Internet communications cannot be guaranteed to be secure or free of errors.
We are proud to have been named one of the best places to work for three years running.
To stop receiving our newsletter, use the link at the foot of any issue.
Our staff have the right to work without abuse, and we will not tolerate threats.
A short survey may follow, and we would be grateful for your feedback.
This text was added automatically by the mail gateway.
Large print and audio versions of our documents can be supplied free of charge.
""".splitlines()
