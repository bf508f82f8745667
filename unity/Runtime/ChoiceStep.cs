using System;
using System.Collections;
using System.Collections.Generic;

namespace EyetrackVR
{
    /// <summary>Chooses the participant's profile.</summary>
    sealed class ChoiceStep : Step
    {
        readonly string participant;

        public ChoiceStep(EyeSession session, string participant) : base(session, SessionStep.ChooseParticipant)
        {
            this.participant = (participant ?? "").Trim();
        }

        protected override IEnumerable Perform()
        {
            Link.Notify("eyetrack_vr.set", new Dictionary<string, object> { ["profile"] = participant });
            yield break;
        }

        protected override void ReadAnswer(string subject, Dictionary<string, object> fields)
        {
            if (subject == "eyetrack_vr.error")
                EndRefused(fields);
            else if (subject == "eyetrack_vr.status" && participant.Equals(session.Participant, StringComparison.OrdinalIgnoreCase))
                End(true, answer: fields);
        }
    }
}
